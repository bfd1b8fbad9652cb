package model

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// The counts are those of Transformers 5.17.
func TestPresetsHaveTheirPublishedParameters(t *testing.T) {
	want := map[string]int64{
		"llama3-8b": 8_030_261_248, "llama3-70b": 70_553_706_496, "llama3-405b": 405_853_388_800, "mixtral-8x7b": 46_702_792_704,
		"qwen2-57b-a14b": 57_408_658_944, "qwen3-235b-a22b": 235_093_634_560, "deepseek-v3": 671_026_404_352,
	}
	for _, p := range Presets {
		if got := p.Parameters(8192); got != want[p.Name] {
			t.Errorf("%v has %d parameters, want %d", p, got, want[p.Name])
		}
	}
}

// GPT-2's smallest model is known to have this many.
func TestGPTHasBiasesAndPositions(t *testing.T) {
	m := Model{Layers: 12, Hidden: 768, Heads: 12, KVHeads: 12, HeadDim: 64, FFN: 3072, Vocab: 50257, Tied: true, Extras: GPT.Extras()}
	if got := m.Parameters(1024); got != 124_439_808 {
		t.Errorf("%d parameters", got)
	}
}

func TestCountsByHand(t *testing.T) {
	m := Model{Layers: 2, Hidden: 8, Heads: 2, KVHeads: 1, HeadDim: 4, FFN: 16, Gated: true, Vocab: 32}
	const tokens = 4
	got := [4]float64{float64(m.Layer(false).Total()), float64(m.Parameters(tokens)), tokens * m.ForwardFlops(tokens, false), 3 * tokens * m.ForwardFlops(tokens, true)}
	if want := [4]float64{192 + 384 + 16, 1704, 2*(4608+512) + 2048, 35328}; got != want {
		t.Errorf("a layer, the model, forward flops and a causal step's are %v, want %v", got, want)
	}
}

func configOf(kind string, m *Model, more string) string {
	return fmt.Sprintf(`{"model_type": %q, "num_hidden_layers": %d, "hidden_size": %d, "intermediate_size": %d, "vocab_size": %d,
		"num_attention_heads": %d, "num_key_value_heads": %d, "rope_scaling": null, "rms_norm_eps": 1e-5 %s}`,
		kind, m.Layers, m.Hidden, m.FFN, m.Vocab, m.Heads, m.KVHeads, more)
}

func TestConfigsGiveThePresets(t *testing.T) {
	for i, c := range [][2]string{
		{"llama", `, "tie_word_embeddings": false`}, {"llama", `, "head_dim": null`}, {"llama", ""},
		{"mixtral", `, "num_local_experts": 8, "num_experts_per_tok": 2`},
		{"qwen2_moe", `, "num_experts": 64, "num_experts_per_tok": 8, "moe_intermediate_size": 2560, "shared_expert_intermediate_size": 20480, "decoder_sparse_step": 1`},
		{"qwen3_moe", `, "head_dim": 128, "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 1536, "mlp_only_layers": []`},
		{"deepseek_v3", `, "head_dim": 128, "n_routed_experts": 256, "n_shared_experts": 1, "num_experts_per_tok": 8, "moe_intermediate_size": 2048, "first_k_dense_replace": 3,
			"q_lora_rank": 1536, "kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128`},
	} {
		want := Presets[i].Model
		if got, err := ReadConfig(strings.NewReader(configOf(c[0], &want, c[1]))); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v: %+v, %v", Presets[i], got, err)
		}
	}
}

func TestDenseLayersAmongRoutedOnes(t *testing.T) {
	m := Presets[5].Model
	m.Layers = 6
	got, err := ReadConfig(strings.NewReader(configOf("qwen3_moe", &m,
		`, "num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 8, "decoder_sparse_step": 2, "mlp_only_layers": [3]`)))
	if want := []int{0, 2, 3, 4}; err != nil || !reflect.DeepEqual(got.Dense, want) {
		t.Errorf("dense layers %v, %v; want %v", got.Dense, err, want)
	}
}

func TestBadConfigsNameTheirMistake(t *testing.T) {
	m := &Presets[0].Model
	for text, want := range map[string]string{
		configOf("gpt_neox", m, ""):                        `"gpt_neox" is none of`,
		configOf("mixtral", m, ""):                         "the number of experts is missing",
		configOf("llama", m, `, "hidden_size": "wide"`):    "hidden_size cannot be a string",
		configOf("llama", m, `, "num_hidden_layers": -1`):  "num_hidden_layers is -1",
		configOf("llama", m, `, "num_key_value_heads": 5`): "5 key/value heads cannot serve 32",
		"{}": "model_type is missing",
		configOf("mixtral", &Model{Layers: MaxLayers, Hidden: MaxWidth, FFN: MaxWidth, Vocab: 1, Heads: 1024, KVHeads: 1},
			`, "num_local_experts": 4096, "num_experts_per_tok": 1`): "limit of 1e+18 parameters",
		configOf("llama", m, "")[:40]:                             "not the JSON object",
		strings.Repeat(" ", maxConfig) + configOf("llama", m, ""): "limit of 1 MiB",
	} {
		if _, err := ReadConfig(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReadConfig(f *testing.F) {
	f.Add(configOf("mixtral", &Presets[3].Model, `, "num_local_experts": 8, "num_experts_per_tok": 2`))
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := ReadConfig(strings.NewReader(text)); err == nil && (m.Parameters(1) <= 0 || m.ForwardFlops(1, true) <= 0) {
			t.Errorf("%+v has no size", m)
		}
	})
}
