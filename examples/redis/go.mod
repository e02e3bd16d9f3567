module example.com/redis

go 1.25.0

require (
	example.com/plugin v0.0.0
	github.com/gomodule/redigo v1.9.3
)

require go.bytecodealliance.org/pkg v0.2.3 // indirect

replace example.com/plugin => ../go
