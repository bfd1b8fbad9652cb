package scenario

// SizeKey names the key that sets how many ranks the points have.
func (s *Scenario) SizeKey() string {
	for _, name := range []string{ranksKey.name, nodesKey.name, endKey.name, goalFileKey.name, "objects.file"} {
		for _, c := range s.cases {
			if read := c.settings[name]; read != nil && read.entry != nil {
				return name
			}
		}
	}
	return endKey.name
}
