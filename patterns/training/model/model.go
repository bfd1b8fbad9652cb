// Package model describes the shape of a transformer, and counts its parameters.
package model

import (
	"fmt"
	"slices"
)

// A Model is a decoder-only transformer, dense or a mixture of experts.
type Model struct {
	Layers, Hidden, Vocab int
	// FFN is the width of a dense layer's MLP, which has three matrices if it is Gated, else two.
	FFN   int
	Gated bool
	// Heads counts the query heads, and KVHeads those of the keys and values.
	Heads, KVHeads, HeadDim int
	// Latent, unless it is zero, is the attention in the place of KVHeads and HeadDim.
	Latent Latent
	// Tied says that the output head is the embedding.
	Tied bool
	// Each token goes to TopK of the Experts, and through shared experts of total width SharedFFN.
	Experts, TopK, ExpertFFN, SharedFFN int
	// Dense lists the layers, from 0, that have an MLP although the model has experts.
	Dense []int
	Extras
}

// Latent describes multi-head latent attention.
type Latent struct {
	// QueryRank is zero if the queries are not compressed.
	QueryRank, KVRank int
	// A head's queries and keys have a Plain and a Rotary part.
	Plain, Rotary, Value int
}

// DeepSeekLatent is the attention of DeepSeek-V2 and V3.
var DeepSeekLatent = Latent{QueryRank: 1536, KVRank: 512, Plain: 128, Rotary: 64, Value: 128}

// Extras are the small parts by which families of models differ.
type Extras struct {
	QKVBias, OutputBias, MLPBias bool
	// HeadNorms normalise the queries and keys, and SharedGate weighs the shared experts.
	HeadNorms, SharedGate bool
	// GPT stands for learned positions, norms with offsets, and dropout.
	GPT bool
}

// A Family names a set of Extras.
type Family uint8

// The families.
const (
	Llama Family = iota
	GPT
	Qwen2
	Qwen3
)

func (f Family) String() string { return [...]string{"llama", "gpt", "qwen2", "qwen3"}[f] }

// Extras returns those of the family's models.
func (f Family) Extras() Extras {
	return [...]Extras{
		GPT:   {QKVBias: true, OutputBias: true, MLPBias: true, GPT: true},
		Qwen2: {QKVBias: true, SharedGate: true},
		Qwen3: {HeadNorms: true},
	}[f]
}

// FirstLayers lists the first n layers, for Dense.
func FirstLayers(n int) (layers []int) {
	for layer := range n {
		layers = append(layers, layer)
	}
	return layers
}

// Routed reports whether a layer has experts.
func (m *Model) Routed(layer int) bool { return m.Experts > 0 && !slices.Contains(m.Dense, layer) }

// IsLatent reports whether the model has latent attention.
func (m *Model) IsLatent() bool { return m.Latent.KVRank > 0 }

// Matrices counts those of an MLP.
func (m *Model) Matrices() int {
	if m.Gated {
		return 3
	}
	return 2
}

// A Mistake is a setting that breaks a rule.
type Mistake struct{ Setting, Rule string }

func (m *Mistake) Error() string { return m.Setting + ": " + m.Rule }

// maxParameters keeps all counts within 64 bits.
const maxParameters = 1e18

// Check returns the first way in which the shape contradicts itself or is too large, or nil.
func (m *Model) Check() *Mistake {
	switch {
	case !m.IsLatent() && m.Heads%m.KVHeads != 0:
		return &Mistake{"kv_heads", fmt.Sprintf("%d key/value heads cannot serve %d query heads evenly; write a divisor of %[2]d", m.KVHeads, m.Heads)}
	case m.Experts > 0 && (m.TopK < 1 || m.TopK > m.Experts):
		return &Mistake{"top_k", fmt.Sprintf("a token goes to at least 1 and at most all %d experts, not %d", m.Experts, m.TopK)}
	case float64(m.Layers)*float64(m.Layer(true).Total()) > maxParameters:
		return &Mistake{"experts", fmt.Sprintf("the model passes the limit of %g parameters; make it smaller", maxParameters)}
	}
	return nil
}

// Weights counts parameters by how they can be divided among GPUs.
type Weights struct {
	// Split are those that tensor parallelism divides, and Whole those that it copies.
	Split, Whole int64
	// Routed are those of the routed experts.
	Routed int64
}

// Total is their sum.
func (w Weights) Total() int64 { return w.Split + w.Whole + w.Routed }

func when(condition bool, count int64) int64 {
	if condition {
		return count
	}
	return 0
}

func (m *Model) norm() int64 { return int64(m.Hidden) + when(m.GPT, int64(m.Hidden)) }

// Layer returns the weights of a layer with or without experts.
func (m *Model) Layer(routed bool) Weights {
	w, h, matrices := m.attention(), int64(m.Hidden), int64(m.Matrices())
	w.Whole += 2 * m.norm()
	if !routed {
		w.Split += matrices*h*int64(m.FFN) + when(m.MLPBias, (matrices-1)*int64(m.FFN))
		w.Whole += when(m.MLPBias, h)
		return w
	}
	w.Split += matrices * h * int64(m.SharedFFN)
	w.Whole += h*int64(m.Experts) + when(m.SharedGate && m.SharedFFN > 0, h)
	w.Routed = matrices * h * int64(m.ExpertFFN) * int64(m.Experts)
	return w
}

func (m *Model) attention() Weights {
	h, a, g, d := int64(m.Hidden), int64(m.Heads), int64(m.KVHeads), int64(m.HeadDim)
	if !m.IsLatent() {
		return Weights{Split: 2*h*d*(a+g) + when(m.QKVBias, (a+2*g)*d), Whole: when(m.OutputBias, h) + when(m.HeadNorms, 2*d)}
	}
	rq, rk, plain, rotary, value := int64(m.Latent.QueryRank), int64(m.Latent.KVRank), int64(m.Latent.Plain), int64(m.Latent.Rotary), int64(m.Latent.Value)
	return Weights{
		Split: (rq+when(rq == 0, h))*a*(plain+rotary) + rk*a*(plain+value) + a*value*h,
		Whole: h*rq + h*(rk+rotary) + rq + rk,
	}
}

// Embedding returns the weights before the first layer, for sequences of some length.
func (m *Model) Embedding(seq int) Weights {
	return Weights{Split: int64(m.Vocab) * int64(m.Hidden), Whole: when(m.GPT, int64(seq)*int64(m.Hidden))}
}

// Head returns those after the last. A tied head has none of its own, unless it is on other GPUs
// than the embedding.
func (m *Model) Head(apart bool) Weights {
	return Weights{Split: when(apart || !m.Tied, int64(m.Vocab)*int64(m.Hidden)), Whole: m.norm()}
}

// Parameters counts them all. Only learned positions depend on the sequence's length.
func (m *Model) Parameters(seq int) int64 {
	total := m.Embedding(seq).Total() + m.Head(false).Total()
	for layer := range m.Layers {
		total += m.Layer(m.Routed(layer)).Total()
	}
	return total
}

// ScoreWidths returns a head's size for the scores, and for their use on the values.
func (m *Model) ScoreWidths() (keys, values int) {
	if m.IsLatent() {
		return m.Latent.Plain + m.Latent.Rotary, m.Latent.Value
	}
	return m.HeadDim, m.HeadDim
}

// ForwardFlops returns those of one token's products. Causal attention needs only half of its scores.
func (m *Model) ForwardFlops(seq int, causal bool) float64 {
	bare := *m
	bare.Extras = Extras{}
	norms := 2*bare.norm() + int64(m.Latent.QueryRank+m.Latent.KVRank)
	keys, values := m.ScoreWidths()
	scores := int64(seq) * int64(m.Heads) * int64(keys+values)
	flops := 2 * float64(m.Hidden) * float64(m.Vocab)
	for layer := range m.Layers {
		w := bare.Layer(m.Routed(layer))
		used := w.Split + w.Whole - norms + w.Routed/int64(max(m.Experts, 1))*int64(m.TopK)
		flops += float64(2*used + scores + when(!causal, scores))
	}
	return flops
}
