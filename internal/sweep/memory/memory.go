// Package memory finds how much memory this process may use.
package memory

import "math"

// unlimited stands in where the system does not tell.
const unlimited = math.MaxInt64 / 2

// Available returns the bytes that the process can take without swapping or
// being killed.
func Available() int64 { return available() }
