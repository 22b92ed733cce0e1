# make bench-traces: the speed of the trace reader.

.PHONY: bench-traces
BENCHES += bench-traces

$(HOST)/bench/read_traces: $(HOST)/bench/read_traces.o $(HOST_LIBRARY)
	$(Q)$(HOST_LINK)

bench-traces: $(HOST)/bench/read_traces
	@$< $<.rep
