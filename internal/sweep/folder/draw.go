package folder

import (
	"fmt"

	"simrun/internal/report/figure"
	"simrun/internal/table"
)

// draw hands over a run's figures. Not even a panic may cost the run its tables.
func draw(spec figure.Spec, run *table.Run, add func(name string, data []byte)) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in simrun: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("the tables are written, but no figure (`simrun plot` draws it without simulating): %w", err)
		}
	}()
	files, err := figure.Render(spec, run)
	for _, file := range files {
		add(file.Name, file.Data)
	}
	return err
}
