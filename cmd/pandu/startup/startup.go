// Package startup holds the garbage collector off while the other packages are
// initialised. All that they make then is kept, so collecting only delays every
// command. It imports nothing of pandu's, and so runs before the costly ones.
package startup

import "runtime/debug"

var percent = debug.SetGCPercent(-1)

// Done lets the collector work again, as GOGC has it.
func Done() { debug.SetGCPercent(percent) }
