//go:build !wasm

package fakehost

import (
	"example.com/plugin/bindings"
	wit "go.bytecodealliance.org/pkg/wit/types"
)

type started = wit.Result[uint32, bindings.IoError]

func (c calls) StartRequest(request bindings.HttpRequest) started {
	return keep(c, c.SendRequest(request), bindings.MakeAnswerResponse)
}

func (c calls) StartConnect(address string, timeoutMs uint32) started {
	return keep(c, c.Connect(address, timeoutMs), func(id uint32) bindings.Answer {
		c.Close(id)
		return bindings.MakeAnswerConnected()
	})
}

func (c calls) StartGetPeer(address string, timeoutMs uint32) started {
	return keep(c, c.GetPeer(address, timeoutMs), bindings.MakeAnswerPeer)
}

func (c calls) WaitForTask(ids []uint32) wit.Option[bindings.FinishedTask] {
	for _, id := range ids {
		if task, found := c.tasks.LoadAndDelete(id); found {
			return wit.Some(task.(bindings.FinishedTask))
		}
	}
	return wit.None[bindings.FinishedTask]()
}

// keep holds a result until it is waited for. A fake task is finished as soon as it starts.
func keep[T any](
	c calls, result wit.Result[T, bindings.IoError], toAnswer func(T) bindings.Answer,
) started {
	task := bindings.FinishedTask{Id: c.lastTask.Add(1)}
	if result.IsOk() {
		task.Outcome = ok(toAnswer(result.Ok()))
	} else {
		task.Outcome = wit.Err[bindings.Answer](result.Err())
	}
	c.tasks.Store(task.Id, task)
	return ok(task.Id)
}
