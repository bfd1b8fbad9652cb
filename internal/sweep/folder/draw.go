package folder

import (
	"simrun/internal/scenario"
	"simrun/internal/table"
)

// draw hands over a run's figures, of which there are none yet.
func draw(scenario.Plot, *table.Run, func(name string, data []byte)) error { return nil }
