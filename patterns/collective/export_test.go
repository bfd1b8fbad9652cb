package collective

// The tests audit collectives on parts of a job too.
type Audit = audit

var NewAudit = newAudit
