package chart

import (
	"bytes"
	"image/color"
	"slices"
	"time"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/vg"
)

// pdfPage is a surface on fpdf itself. gonum/plot's canvas for PDF garbles "µs",
// embeds the whole font by way of temporary files, and stamps the date.
type pdfPage struct {
	*fpdf.Fpdf
	height vg.Length
}

func encodePDF(l *layout) ([]byte, error) {
	const family = "LiberationSans"
	doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: l.page().X.Points(), Ht: l.page().Y.Points()}})
	doc.SetCatalogSort(true)
	doc.SetCreationDate(time.Unix(0, 0).UTC())
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	// fpdf writes into the bytes as it cuts the font down.
	doc.AddUTF8FontFromBytes(family, "", slices.Clone(liberationsansregular.TTF))
	doc.SetFont(family, "", float64(regular))
	doc.AddPage()
	doc.SetLineJoinStyle("round")
	l.draw(boxed{pdfPage{doc, l.page().Y}})
	var out bytes.Buffer
	err := doc.Output(&out)
	return out.Bytes(), err
}

func (p pdfPage) place(at vg.Point) (x, y float64) { return at.X.Points(), (p.height - at.Y).Points() }

func (p pdfPage) paint(path vg.Path, operator string) {
	if len(path) == 0 {
		return
	}
	for _, step := range path {
		switch step.Type {
		case vg.MoveComp:
			p.MoveTo(p.place(step.Pos))
		case vg.LineComp:
			p.LineTo(p.place(step.Pos))
		case vg.CloseComp:
			p.ClosePath()
		}
	}
	p.DrawPath(operator)
}

func (p pdfPage) stroke(path vg.Path, with pen) {
	dashes := make([]float64, len(with.dashes))
	for i, d := range with.dashes {
		dashes[i] = d.Points()
	}
	p.SetDashPattern(dashes, 0)
	p.SetDrawColor(int(with.color.R), int(with.color.G), int(with.color.B))
	p.SetLineWidth(with.width.Points())
	p.paint(path, "D")
}

func (p pdfPage) fill(path vg.Path, c color.NRGBA) {
	if c.A < 255 {
		p.SetAlpha(float64(c.A)/255, "Normal")
		defer p.SetAlpha(1, "Normal")
	}
	p.SetFillColor(int(c.R), int(c.G), int(c.B))
	p.paint(path, "F")
}

func (p pdfPage) text(line string, size typeSize, baseline vg.Point, upright bool) {
	x, y := p.place(baseline)
	p.SetFillColor(0, 0, 0)
	p.SetFontSize(float64(size))
	if upright {
		p.TransformBegin()
		defer p.TransformEnd()
		p.TransformRotate(90, x, y)
	}
	p.Text(x, y, line)
}
