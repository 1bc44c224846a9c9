// Does nothing. As in a program that imports net, the runtime calls the C library, and Go's own linker links it.
package main

import _ "runtime/cgo"

func main() {}
