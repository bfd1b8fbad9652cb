// Package lb places objects on the processors of a GPU cluster: loads in,
// placement out.
//
// An object lives on a PE, a CPU core, and several PEs feed one GPU. The two
// sides work at the same time, so the objective is the largest load of any PE
// or GPU. Loads may be in any unit, the same throughout, but GreedyRefine takes
// them for seconds.
package lb

import (
	"errors"
	"fmt"
	"slices"
)

// A Problem is a machine and the objects on it.
type Problem struct {
	GPUs    []GPU
	PEs     []PE
	Objects []Object
	// Replicas are the copies that objects have beside the one on their own PE.
	Replicas []Replica
	// Traffic may be nil.
	Traffic Traffic
}

// A GPU is a device that PEs share.
type GPU struct {
	// Background is load that belongs to no object.
	Background float64
	// Speed divides the loads of objects that are not pinned.
	Speed float64
	// Memory bounds the sizes of its objects together. Zero is no limit.
	Memory int64
	// Node says which GPUs are near each other.
	Node int32
}

// A PE is a CPU core. Its Background and Speed are like a GPU's.
type PE struct {
	GPU int32
	// Unavailable PEs receive no objects and give up those that they have.
	Unavailable       bool
	Background, Speed float64
}

// An Object is a unit of work.
type Object struct {
	GPULoad, CPULoad float64
	// Size is the bytes that it takes along to another GPU.
	Size int64
	PE   int32
	// A Pinned object never moves, so its loads are times on its own PE and GPU,
	// which no speed divides.
	Pinned bool
}

// Limits under which no sum overflows.
const (
	MaxLoad  = 1e18
	MinSpeed = 1e-6
	MaxSpeed = 1e6
	// MaxBytes bounds the sizes of all objects together.
	MaxBytes = 1 << 62
)

// Machine returns a problem with no objects, on equal GPUs that have equally
// many PEs, numbered GPU by GPU.
func Machine(gpus, pesPerGPU int) *Problem {
	p := &Problem{GPUs: slices.Repeat([]GPU{{Speed: 1}}, gpus), PEs: make([]PE, gpus*pesPerGPU)}
	for i := range p.PEs {
		p.PEs[i] = PE{GPU: int32(i / pesPerGPU), Speed: 1}
	}
	return p
}

// Clone returns a copy that shares nothing with p.
func (p *Problem) Clone() *Problem {
	return &Problem{slices.Clone(p.GPUs), slices.Clone(p.PEs), slices.Clone(p.Objects), slices.Clone(p.Replicas), p.Traffic}
}

// Assignment returns the PE of each object.
func (p *Problem) Assignment() []int32 {
	assignment := make([]int32, len(p.Objects))
	for i := range p.Objects {
		assignment[i] = p.Objects[i].PE
	}
	return assignment
}

// An ObjectError is a fault of one object.
type ObjectError struct {
	Index int
	Err   error
}

func (e *ObjectError) Error() string { return fmt.Sprintf("object %d: %v", e.Index, e.Err) }

// Check returns the first thing that is wrong with p.
func (p *Problem) Check() error {
	for i, gpu := range p.GPUs {
		if err := checkProcessor(gpu.Background, gpu.Speed); err != nil {
			return fmt.Errorf("GPU %d: %w", i, err)
		}
		if gpu.Memory < 0 {
			return fmt.Errorf("GPU %d: its memory is %d; write its bytes, or 0 for no limit", i, gpu.Memory)
		}
	}
	for i, pe := range p.PEs {
		if err := checkProcessor(pe.Background, pe.Speed); err != nil {
			return fmt.Errorf("PE %d: %w", i, err)
		}
		if pe.GPU < 0 || int(pe.GPU) >= len(p.GPUs) {
			return fmt.Errorf("PE %d: GPU %d is unknown; write one from 0 to %d", i, pe.GPU, len(p.GPUs)-1)
		}
	}
	if !slices.ContainsFunc(p.PEs, func(pe PE) bool { return !pe.Unavailable }) {
		err := errors.New("no PE is available; make at least one available")
		if len(p.Objects) > 0 {
			return &ObjectError{0, err}
		}
		return err
	}
	for i, r := range p.Replicas {
		if r.Object < 0 || int(r.Object) >= len(p.Objects) || r.PE < 0 || int(r.PE) >= len(p.PEs) {
			return fmt.Errorf("replica %d: object %d or PE %d is unknown", i, r.Object, r.PE)
		}
	}
	room := int64(MaxBytes)
	for i := range p.Objects {
		if err := p.checkObject(&p.Objects[i], room); err != nil {
			return &ObjectError{i, err}
		}
		room -= p.Objects[i].Size
	}
	return nil
}

// Check returns what is wrong with the object on any machine.
func (o Object) Check() error {
	switch {
	case !isLoad(o.GPULoad):
		return loadError("GPU load", o.GPULoad)
	case !isLoad(o.CPULoad):
		return loadError("CPU load", o.CPULoad)
	case o.Size < 0:
		return fmt.Errorf("its size is %d; write its bytes, 0 or more", o.Size)
	}
	return nil
}

func (p *Problem) checkObject(o *Object, room int64) error {
	switch {
	case o.Size > room:
		return errors.New("the sizes up to here pass the limit of 2^62 bytes together; write smaller ones")
	case o.PE < 0 || int(o.PE) >= len(p.PEs):
		return fmt.Errorf("PE %d is unknown; write one from 0 to %d", o.PE, len(p.PEs)-1)
	case o.Pinned && p.PEs[o.PE].Unavailable:
		return fmt.Errorf("it is pinned to PE %d, which is unavailable; let it migrate, or make the PE available", o.PE)
	}
	return o.Check()
}

func checkProcessor(background, speed float64) error {
	if !isLoad(background) {
		return loadError("background load", background)
	}
	if speed >= MinSpeed && speed <= MaxSpeed {
		return nil
	}
	return fmt.Errorf("its speed is %g; write a number from %g to %g", speed, MinSpeed, MaxSpeed)
}

func isLoad(v float64) bool { return v >= 0 && v <= MaxLoad }

func loadError(name string, v float64) error {
	return fmt.Errorf("its %s is %g; write a number from 0 to %g", name, v, MaxLoad)
}
