package nccl

import (
	"cmp"

	"simrun/patterns/collective"
	"simrun/sim"
)

// Stack returns a call of any algorithm that pays what NCCL's own pay for the call,
// the protocol and each hop, so that their times can be compared.
//
// An algorithm that NCCL has is NCCL forced to it. Any other gets the protocol and
// the channels that NCCL would use for a call of its kind and size, unless the Config forces
// channels: then each of its messages is one channel's.
func (c Config) Stack(a *collective.Algorithm, o collective.Options) *Call {
	call := &Call{Config: c, Operation: Operation(a.Kind), Size: o.Size}
	for own := Ring; own <= PAT; own++ {
		if own.simulatedBy(a.Kind) == a {
			call.Algorithm = own
			call.Force(o.Channels, o.Chunk)
			return call
		}
	}
	if a.Kind == collective.Barrier {
		call.Operation = Allreduce
	}
	call.custom, call.options = a, o
	return call
}

// Force sets the channels and the chunk from their values in collective.Options.
func (c *Config) Force(channels int, chunk sim.Bytes) {
	c.Channels, c.Chunk = max(cmp.Or(channels, 1), 0), max(cmp.Or(chunk, sim.MaxBytes), 0)
}

// simulatedBy returns the algorithm of package collective that is the same, or nil.
func (a Algorithm) simulatedBy(kind collective.Kind) *collective.Algorithm {
	return collective.Find(kind, [...]string{Ring: "ring", Tree: "double-binary-tree", NVLS: "nvls-tree", PAT: "pat"}[a])
}

func (p *Plan) planCustom(call *Call) error {
	p.custom, p.options = call.custom, call.custom.For(call.options, p.Shape)
	if p.operation.PointToPoint() {
		p.planDirect(call.Protocol)
		return nil
	}
	config := call.Config
	if p.custom.Has(collective.NeedsNodeSwitch) { // it reduces in the switch, as NVLS does
		p.Algorithm, p.Protocol = NVLS, Simple
		if cmp.Or(config.Protocol, Simple) != Simple {
			return errNotSimple
		}
		return nil
	}
	for a := NVLS; a < Direct; a++ {
		config.Excluded.Algorithms[a] = true
	}
	if err := p.choose(&config); err != nil {
		return err
	}
	p.Algorithm, p.strands = Custom, max(p.options.Channels, 1)
	p.Channels = max(p.strands, p.channelsFor(Custom))
	p.launched = max(p.strands, p.busyChannels())
	if call.Channels > 0 {
		p.Channels, p.launched, p.strands, p.ownChannels = call.Channels, call.Channels, call.Channels, true
	}
	return nil
}
