package catalog

import (
	"fmt"
	"math"

	"simrun/internal/config"
	"simrun/internal/experiment"
	"simrun/internal/table"
	"simrun/patterns/phases"
	"simrun/patterns/qr"
	"simrun/patterns/workload"
	"simrun/sim"
)

const (
	whenQR        = `with kind = "qr"`
	qrMaxMatrices = 1 << 20
)

var (
	qrRowsKey      = newKey("pattern.rows", config.Integers(1, qr.MaxSide), "(65536; 1024 for several matrices)", "The rows of the matrix, or their mean over several.").Only(whenQR)
	qrColsKey      = newKey("pattern.cols", config.Integers(1, qr.MaxSide), "256", "The columns of the matrix, or their mean over several.").Only(whenQR)
	qrStaircaseKey = newKey("pattern.staircase", config.ListsOf(config.Integers(0, qr.MaxSide-1)), "(dense)",
		"For each 32 columns, the last row that is not zero, counting from 0.").Only(`to one matrix of kind = "qr"`)
	qrMatricesKey = newKey("pattern.matrices", config.Integers(1, qrMaxMatrices), "1",
		"One matrix is cut into a band of rows for each GPU. Several are whole, dense and migratable, and are factorized in each of `phases` steps.").Only(whenQR)

	qrPanelKey       = newKey("pattern.panel_size", config.Integers(2, qr.MaxPanel), fmt.Sprint(qr.Defaults().Panel), "The most row tiles in a bundle. GPUQREngine has 3.").Only(whenQR)
	qrGranularityKey = newKey("pattern.granularity", config.Integers(1, qr.MaxSide), fmt.Sprint(qr.Defaults().Granularity), "The most column tiles in an apply task.").Only(whenQR)
	qrPipeliningKey  = newKey("pattern.pipelining", config.Flags, "false", "Whether a bundle's next factorization is fused with its apply.").Only(whenQR)

	qrApplyKey     = newKey("pattern.apply_efficiency", workloadEfficiencies, fmt.Sprintf("%q", table.Share.Of(qr.Published().Apply)), "The share of the peak flop rate at which reflectors are applied. The default was published for a Tesla C2070.").Only(whenQR)
	qrFactorizeKey = newKey("pattern.factorize_efficiency", workloadEfficiencies, fmt.Sprintf("%q", table.Share.Of(qr.Published().Factorize)), "The same for factorizing a panel.").Only(whenQR)
)

func readQR(r *Reader, p *experiment.Point) experiment.Workload {
	options := qr.Options{Panel: qrPanelKey.Get(r), Granularity: qrGranularityKey.Get(r), Pipelining: qrPipeliningKey.Get(r)}
	efficiency := qr.Efficiency{Apply: qrApplyKey.Get(r), Factorize: qrFactorizeKey.Get(r)}
	count, usualRows := qrMatricesKey.Get(r), 65536
	if count > 1 {
		usualRows = 1024
	}
	m := qr.Matrix{Rows: qrRowsKey.GetOr(r, usualRows), Cols: qrColsKey.Get(r)}
	if err := m.Check(); err != nil {
		qrRowsKey.Refuse(r, err.Error())
	}
	workloadMustFit(r, p, qrRowsKey.KeyInfo, 8*float64(count)*float64(m.Rows)*float64(m.Cols))
	if count > 1 {
		return readManyQR(r, p, m, count, qr.Many{Options: options, Efficiency: efficiency})
	}
	m.Stair, _ = qrStaircaseKey.Lookup(r)
	if m.Stair != nil && !r.Failed() {
		if err := m.Check(); err != nil {
			qrStaircaseKey.Refuse(r, err.Error())
		}
	}
	rows, cols := float64(qr.Tiles(m.Rows)), float64(qr.Tiles(m.Cols))
	bands := min(float64(p.Ranks), rows)
	launches := bands * (20 + 8*min(rows/bands, cols))
	planned := rows / bands * min(rows, cols) * (1 + math.Log2(bands))
	if m.Stair != nil {
		planned = rows * min(rows, cols) // no two bands are alike
	}
	return scheduleOnce(r, p, experiment.Workload{
		Name:     fmt.Sprintf("qr (%d x %d)", m.Rows, m.Cols),
		Messages: bands - 1, InFlight: bands / 2,
		Seconds: 60e-9*planned + 100e-9*launches + 20e-9*bands*cols, Bytes: 150*rows/bands + 5000*min(rows, cols) + 200*bands,
	}, qrMetrics, qr.Tall{Matrix: m, Options: options, Efficiency: efficiency}.Schedule)
}

func readManyQR(r *Reader, p *experiment.Point, mean qr.Matrix, count int, many qr.Many) experiment.Workload {
	spread := workloadSpreadKey.GetOr(r, 0.5)
	tiles := float64(count) * float64(qr.Tiles(mean.Rows)) * float64(qr.Tiles(mean.Cols)) * math.Exp(spread*spread)
	if tiles > qr.MaxTiles && !r.Failed() {
		qrMatricesKey.Refuse(r, fmt.Sprintf("these come to about %.3g tiles, past the limit of %d; use fewer, smaller or more equal matrices", tiles, qr.MaxTiles))
	}
	w := experiment.Workload{Name: fmt.Sprintf("qr (%d matrices)", count), Seconds: 30e-9 * tiles, Bytes: 20 * min(tiles, 1e7)}
	readWorkloadBatch(r, p, &w, count, qrMetrics, func(placement phases.Placement) (*workload.Batch, error) {
		many := many
		for _, scale := range workload.Sizes(sim.NewSeed(p.Seed, 0), count, spread) {
			many.Matrices = append(many.Matrices, qr.Matrix{Rows: workloadScaled(mean.Rows, scale), Cols: workloadScaled(mean.Cols, scale)})
		}
		return many.Batch(p.Topology, placement)
	})
	return w
}

func qrMetrics(r workload.Report) []table.Field {
	return append(workloadMetrics(r),
		table.Field{Name: "rate_Gflops", Cell: table.Number.Of(float64(r.Rate) / 1e9)},
		table.Field{Name: "reflector_bytes", Cell: table.Bytes.Of(float64(r.Scratch))})
}
