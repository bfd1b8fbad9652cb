package collective

// The tests audit collectives on parts of a job too.
type GroupAudit = audit

var NewAudit = newAudit
