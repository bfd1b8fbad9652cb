package model

// A Preset is a published model.
type Preset struct {
	Name string
	Model
}

func (p *Preset) String() string { return p.Name }

// Presets have the shapes that the models' makers published.
var Presets = []*Preset{
	{"llama3-8b", Model{Layers: 32, Hidden: 4096, Heads: 32, KVHeads: 8, HeadDim: 128, FFN: 14336, Gated: true, Vocab: 128256}},
	{"llama3-70b", Model{Layers: 80, Hidden: 8192, Heads: 64, KVHeads: 8, HeadDim: 128, FFN: 28672, Gated: true, Vocab: 128256}},
	{"llama3-405b", Model{Layers: 126, Hidden: 16384, Heads: 128, KVHeads: 8, HeadDim: 128, FFN: 53248, Gated: true, Vocab: 128256}},
	{"mixtral-8x7b", Model{
		Layers: 32, Hidden: 4096, Heads: 32, KVHeads: 8, HeadDim: 128, FFN: 14336, Gated: true, Vocab: 32000,
		Experts: 8, TopK: 2, ExpertFFN: 14336,
	}},
	{"qwen2-57b-a14b", Model{
		Layers: 28, Hidden: 3584, Heads: 28, KVHeads: 4, HeadDim: 128, FFN: 18944, Gated: true, Vocab: 151936,
		Experts: 64, TopK: 8, ExpertFFN: 2560, SharedFFN: 20480, Extras: Qwen2.Extras(),
	}},
	{"qwen3-235b-a22b", Model{
		Layers: 94, Hidden: 4096, Heads: 64, KVHeads: 4, HeadDim: 128, FFN: 12288, Gated: true, Vocab: 151936,
		Experts: 128, TopK: 8, ExpertFFN: 1536, Extras: Qwen3.Extras(),
	}},
	{"deepseek-v3", Model{
		Layers: 61, Hidden: 7168, Heads: 128, KVHeads: 128, HeadDim: 128, Latent: DeepSeekLatent, FFN: 18432, Gated: true, Vocab: 129280,
		Experts: 256, TopK: 8, ExpertFFN: 2048, SharedFFN: 2048, Dense: FirstLayers(3),
	}},
}
