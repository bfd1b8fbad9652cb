package scenario

// Plot says how a run's figures are drawn.
type Plot struct {
	Formats []string
}

var formatsKey = newKey("plot.formats", listsOf(names("pdf", "png", "svg", "tex")), `["pdf", "png"]`, "The files to write; `[]` draws nothing.")

func readPlot(r *reader) Plot { return Plot{Formats: formatsKey.get(r)} }
