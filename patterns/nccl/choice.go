package nccl

import (
	"errors"
	"fmt"
	"math"
)

// choose takes the allowed option of which NCCL expects the least time.
func (p *Plan) choose(c *Config) error {
	if err := p.obstacle(c.Algorithm, c.Protocol); err != nil {
		return err
	}
	least := math.Inf(1)
	for _, a := range Algorithms {
		if a != c.Algorithm && (c.Algorithm != 0 || c.Excluded.Algorithms[a] || !p.usualAlgorithm(a)) {
			continue
		}
		for protocol := LL; protocol <= Simple; protocol++ {
			allowed := protocol == c.Protocol || c.Protocol == 0 && !c.Excluded.Protocols[protocol] && p.usualProtocol(protocol)
			if !allowed || p.obstacle(a, protocol) != nil {
				continue
			}
			if t := p.expected(p.operation, p.size, a, protocol); t < least || p.Algorithm == 0 {
				p.Algorithm, p.Protocol, least = a, protocol, t
			}
		}
	}
	if p.Algorithm == 0 {
		return errNoOption
	}
	return nil
}

// usualAlgorithm reports whether NCCL considers one that is not forced on it.
func (p *Plan) usualAlgorithm(a Algorithm) bool {
	v, g := p.Version, p.PerDomain
	nvls := p.Generation >= Hopper && p.nvls.channels > 1 && p.even() && (g > 2 || !v.before(28, 7)) &&
		(p.operation == Allreduce || g <= mostFound && !v.before(19, 0))
	switch a {
	case NVLS:
		return nvls
	case CollNetNVLS:
		return nvls && p.CollNet
	case CollNetChain:
		return p.CollNet && g <= 8
	case CollNetDirect:
		return p.CollNet && g <= 8 && g > 1
	case PAT:
		return g == 1 && !v.before(23, 0)
	}
	return true
}

// usualProtocol reports the same of a protocol. LL128 needs writes that arrive in order.
func (p *Plan) usualProtocol(protocol Protocol) bool {
	const gpusNearNIC = 2 // a PCIe switch has no more
	farFromNIC := p.Domains > 1 && p.Generation < Hopper && p.PerDomain > gpusNearNIC*p.Rails
	return protocol != LL128 || (p.nvlink() || p.PerDomain == 1) && !farFromNIC
}

var (
	errNoOption  = errors.New("NCCL has no algorithm and protocol left for this call; exclude fewer")
	errNoSwitch  = errors.New(`this algorithm needs a switch inside the node; write "ring", or "auto"`)
	errNotSimple = errors.New(`this algorithm has only the protocol "simple"; write that, or another algorithm`)
	errTooWide   = errors.New(`between nodes only allreduce has NVLS without CollNet; write "ring", or "auto"`)
	errNoCollNet = errors.New(`CollNet needs two nodes or more, and a tree of switches between them; write "ring", or "auto"`)
	errFewNICs   = errors.New(`for this collective CollNet needs full nodes, with a NIC for each GPU; write "ring", or "auto"`)
)

// obstacle says why NCCL cannot run an option, if it cannot.
func (p *Plan) obstacle(a Algorithm, protocol Protocol) error {
	o := p.operation
	switch {
	case a == 0 || a == Ring:
		return nil
	case a >= Direct, o.Rooted(), o == Allreduce && a == PAT, o != Allreduce && (a == Tree || a == CollNetChain):
		return fmt.Errorf(`NCCL has no %v for %v; write "ring", or "auto"`, a, o)
	case a == Tree:
		return nil
	case protocol == LL || protocol == LL128:
		return errNotSimple
	case a != PAT && a != CollNetChain && !p.nvswitch():
		return errNoSwitch
	case a == NVLS && p.Domains > 1 && o != Allreduce:
		return errTooWide
	case a.collNet() && (p.Domains == 1 || !p.fabricReduces):
		return errNoCollNet
	case a.collNet() && o != Allreduce && (!p.even() || p.Rails < p.PerDomain):
		return errFewNICs
	}
	return nil
}
