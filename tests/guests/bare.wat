;; The core of the smallest plugin, for faults that no compiler would emit. Tests fill in the two
;; places in capitals.
;;
;; Both functions return address 0. Zeroed memory there reads as success, with empty strings and lists.
(module
  ITEMS
  (memory $main (export "memory") 4)
  (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
    i32.const 1024)
  (func (export "gaugebox:metrics/source@1.0.0#init") (param i32 i32) (result i32)
    i32.const 0)
  (func (export "gaugebox:metrics/source@1.0.0#get-metrics") (param i32 i32 i32 i32) (result i32)
    (local $i i32)
    BODY
    i32.const 0))
