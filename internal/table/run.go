package table

// A Run is the results of one sweep, fresh or stored.
type Run struct {
	Name string
	// Caption names the machine, the model and the algorithm.
	Caption string
	// Summary has a row for each point and Samples one for each sample. All tables
	// begin with the axes, then nodes and ranks.
	Summary, Samples *Table
	// Details holds a pattern's own tables by name, such as "phases".
	Details map[string]*Table
}
