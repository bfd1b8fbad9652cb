package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// The largest shapes, which keep the counts of a layer within 64 bits.
const (
	MaxLayers  = 2048
	MaxWidth   = 1 << 20
	MaxHeads   = 4096
	MaxExperts = 4096
	MaxVocab   = 1 << 24
	maxConfig  = 1 << 20 // bytes
)

// A config has the keys of a Hugging Face config.json that give the shape.
type config struct {
	Type    string `json:"model_type"`
	Layers  int    `json:"num_hidden_layers"`
	Hidden  int    `json:"hidden_size"`
	FFN     int    `json:"intermediate_size"`
	Vocab   int    `json:"vocab_size"`
	Heads   int    `json:"num_attention_heads"`
	KVHeads int    `json:"num_key_value_heads"`
	HeadDim int    `json:"head_dim"`

	Tied          bool `json:"tie_word_embeddings"`
	AttentionBias bool `json:"attention_bias"`
	MLPBias       bool `json:"mlp_bias"`

	Experts       int   `json:"num_experts"`
	LocalExperts  int   `json:"num_local_experts"`
	RoutedExperts int   `json:"n_routed_experts"`
	TopK          int   `json:"num_experts_per_tok"`
	ExpertFFN     int   `json:"moe_intermediate_size"`
	SharedFFN     int   `json:"shared_expert_intermediate_size"`
	SharedExperts int   `json:"n_shared_experts"`
	FirstDense    int   `json:"first_k_dense_replace"`
	SparseStep    int   `json:"decoder_sparse_step"`
	MLPOnly       []int `json:"mlp_only_layers"`

	QueryRank int `json:"q_lora_rank"`
	KVRank    int `json:"kv_lora_rank"`
	Plain     int `json:"qk_nope_head_dim"`
	Rotary    int `json:"qk_rope_head_dim"`
	Value     int `json:"v_head_dim"`
}

// An architecture is what a model_type says beyond the other keys.
type architecture struct {
	Family
	routed, latent bool
}

// Other types use the same keys for other things, such as an MLP with no gate.
var architectures = map[string]architecture{
	"llama": {}, "mistral": {}, "phi3": {}, "mixtral": {routed: true},
	"qwen2": {Family: Qwen2}, "qwen2_moe": {Family: Qwen2, routed: true}, "qwen3": {Family: Qwen3}, "qwen3_moe": {Family: Qwen3, routed: true},
	"deepseek_v2": {routed: true, latent: true}, "deepseek_v3": {routed: true, latent: true}, "kimi_k2": {routed: true, latent: true},
}

// ReadConfig reads a Hugging Face config.json.
func ReadConfig(r io.Reader) (Model, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxConfig+1))
	if err != nil {
		return Model{}, err
	}
	if len(text) > maxConfig {
		return Model{}, errors.New("the file passes the limit of 1 MiB; name the model's config.json")
	}
	var c config
	if err := json.Unmarshal(text, &c); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return Model{}, fmt.Errorf("%s cannot be a %.40s", wrong.Field, wrong.Value)
		}
		return Model{}, fmt.Errorf("this is not the JSON object of a config.json: %w", err)
	}
	if c.Type == "" {
		return Model{}, errors.New("model_type is missing; name the model's config.json")
	}
	a, known := architectures[c.Type]
	if !known {
		return Model{}, fmt.Errorf("the model_type %.40q is none of %s; give the model's shape in its own keys instead",
			c.Type, strings.Join(slices.Sorted(maps.Keys(architectures)), ", "))
	}
	if err := c.check(a); err != nil {
		return Model{}, err
	}
	m := c.model(a)
	if mistake := m.Check(); mistake != nil {
		return Model{}, mistake
	}
	return m, nil
}

func (c *config) experts() int { return cmp.Or(c.RoutedExperts, c.Experts, c.LocalExperts) }

func (c *config) check(a architecture) error {
	for _, k := range []struct {
		name        string
		value, most int
		needed      bool
	}{
		{"num_hidden_layers", c.Layers, MaxLayers, true}, {"hidden_size", c.Hidden, MaxWidth, true}, {"intermediate_size", c.FFN, MaxWidth, true},
		{"vocab_size", c.Vocab, MaxVocab, true}, {"num_attention_heads", c.Heads, min(MaxHeads, c.Hidden), true},
		{"num_key_value_heads", c.KVHeads, MaxHeads, false}, {"head_dim", c.HeadDim, MaxHeads, false},
		{"the number of experts", c.experts(), MaxExperts, a.routed}, {"num_experts_per_tok", c.TopK, MaxExperts, a.routed},
		{"moe_intermediate_size", c.ExpertFFN, MaxWidth, a.routed && c.Type != "mixtral"},
		{"shared_expert_intermediate_size", c.SharedFFN, MaxWidth, false}, {"n_shared_experts", c.SharedExperts, MaxExperts, false},
		{"q_lora_rank", c.QueryRank, MaxWidth, false}, {"kv_lora_rank", c.KVRank, MaxWidth, a.latent},
		{"qk_nope_head_dim", c.Plain, MaxHeads, a.latent}, {"qk_rope_head_dim", c.Rotary, MaxHeads, a.latent}, {"v_head_dim", c.Value, MaxHeads, a.latent},
	} {
		if k.needed && k.value == 0 {
			return fmt.Errorf("%s is missing", k.name)
		}
		if k.value < 0 || k.value > k.most {
			return fmt.Errorf("%s is %d, and not from 1 to %d", k.name, k.value, k.most)
		}
	}
	return nil
}

func (c *config) model(a architecture) Model {
	m := Model{
		Layers: c.Layers, Hidden: c.Hidden, Vocab: c.Vocab, FFN: c.FFN, Gated: true, Tied: c.Tied,
		Heads: c.Heads, KVHeads: cmp.Or(c.KVHeads, c.Heads), HeadDim: cmp.Or(c.HeadDim, c.Hidden/c.Heads), Extras: a.Extras(),
	}
	m.QKVBias, m.OutputBias, m.MLPBias = m.QKVBias || c.AttentionBias, c.AttentionBias && a.Family != Qwen2, c.MLPBias
	if a.latent {
		m.Latent = Latent{c.QueryRank, c.KVRank, c.Plain, c.Rotary, c.Value}
	}
	if !a.routed {
		return m
	}
	m.Experts, m.TopK, m.ExpertFFN = c.experts(), c.TopK, cmp.Or(c.ExpertFFN, c.FFN)
	m.SharedFFN = cmp.Or(c.SharedFFN, c.SharedExperts*m.ExpertFFN)
	for layer := range m.Layers {
		if layer < c.FirstDense || slices.Contains(c.MLPOnly, layer) || (layer+1)%max(c.SparseStep, 1) != 0 {
			m.Dense = append(m.Dense, layer)
		}
	}
	return m
}
