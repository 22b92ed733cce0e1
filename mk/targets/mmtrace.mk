# ./mmtrace, its recorder, and the rule that generates a synthetic trace.

MMTRACE_SOURCES := $(wildcard $(ROOT)tools/mmtrace/*.[ch] $(ROOT)src/trace/*.[ch])
RECORDER := build/mmtrace-recorder.so

all: mmtrace

$(HOST)/mmtrace: $(call objects,$(HOST),tools/mmtrace/*.c) $(HOST_LIBRARY)
	$(call say,LINK,mmtrace)
	$(Q)$(HOST_LINK)

# Compared every time, because the last make may have had other settings.
mmtrace: $(HOST)/mmtrace FORCE | $(RECORDER)
	@cmp -s $< $@ || { cp $< $@.$$$$ && mv $@.$$$$ $@; }

# Never sanitized: it is loaded into other people's programs. ./mmtrace looks for it at this path.
$(RECORDER): $(wildcard $(ROOT)tools/mmtrace/recorder/*.[ch]) $(ROOT)tools/mmtrace/call.h
	@mkdir -p $(@D)
	$(Q)$(HOST_CC) $(LANGUAGE) $(WARNINGS) -O2 -g -fPIC -shared -pthread -o $@ \
	    $(filter %.c,$^) -ldl

# Only a checkout's own make brings them up to date. From another folder the lab may be read-only.
$(ROOT)traces/synth-%.rep: $(if $(ROOT),,$(MMTRACE_SOURCES) mk/targets/suite.mk) | $(HOST)/mmtrace
	$(call say,GEN,$@)
	$(Q)$(HOST)/mmtrace gen $(SYNTH_$*) -o $@
