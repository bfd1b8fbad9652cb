package tracetest

import (
	"bufio"
	"fmt"
)

// Ring writes the MSCCL schedule of a ring allreduce in place, on some channels.
func Ring(b *bufio.Writer, ranks, channels int, protocol string) {
	fmt.Fprintf(b, "<algo name=\"ring\" proto=%q nchannels=\"%d\" nchunksperloop=\"%d\" ngpus=\"%d\" coll=\"allreduce\" inplace=\"1\">\n", protocol, channels, ranks*channels, ranks)
	for rank := range ranks {
		fmt.Fprintf(b, "  <gpu id=\"%d\" i_chunks=\"%d\" o_chunks=\"0\" s_chunks=\"0\">\n", rank, ranks*channels)
		for channel := range channels {
			fmt.Fprintf(b, "    <tb id=\"%d\" send=\"%d\" recv=\"%d\" chan=\"%[1]d\">\n", channel, (rank+1)%ranks, (rank+ranks-1)%ranks)
			for s := range 2*ranks - 1 {
				kind := "rcs"
				switch {
				case s == 0:
					kind = "s"
				case s < ranks-1:
					kind = "rrs"
				case s == ranks-1:
					kind = "rrcs"
				case s == 2*ranks-2:
					kind = "r"
				}
				fmt.Fprintf(b, "      <step s=\"%d\" type=%q srcbuf=\"i\" srcoff=\"%d\" dstbuf=\"i\" dstoff=\"%[3]d\" cnt=\"1\" depid=\"-1\" deps=\"-1\" hasdep=\"0\"/>\n",
					s, kind, channel*ranks+(rank+2*ranks-s)%ranks)
			}
			b.WriteString("    </tb>\n")
		}
		b.WriteString("  </gpu>\n")
	}
	b.WriteString("</algo>\n")
}
