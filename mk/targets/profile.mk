# make profile [TRACE=file]: gprof's profile of $(MM) alone, on that trace or on the default suite.
##make profile        gprof's profile of MM; TRACE=file for one trace

.PHONY: profile

TRACE :=
PROFILE := build/profile
GPROF ?= $(shell $(CC) -print-prog-name=gprof)
NM ?= $(shell $(CC) -print-prog-name=nm)

# Only accessors are inlined, since counting a call would cost more than they do. Every other
# function stays whole and apart: gprof would charge a clone or a cold part to its neighbour. clang
# inlines anything that has one caller, unless it is marked as used elsewhere.
APART_gcc := -fno-inline-functions -fno-inline-functions-called-once -fno-partial-inlining \
    --param=max-inline-insns-single=0 --param=max-inline-insns-auto=0 -fno-ipa-sra -fno-ipa-cp \
    -fno-ipa-icf -fno-reorder-blocks-and-partition --param=early-inlining-insns=3
APART_clang := -finline-hint-functions -mllvm -inline-threshold=0 -mllvm -inlinehint-threshold=25 \
    -Dinline=__attribute__((used))__inline__ -Wno-unused-command-line-argument

# As -pg, but without its start-up code: tools/profile/sampler.c starts the profiler.
COUNTING_gcc := -fprofile
COUNTING_clang := -Xclang -pg

COMPILER_FAMILY = $(if $(findstring clang,$(shell $(CC) --version)),clang,gcc)
PROFILING_CC = $(strip $(TARGET_CC)) -fno-omit-frame-pointer -fno-optimize-sibling-calls \
    $(COUNTING_$(COMPILER_FAMILY)) $(APART_$(COMPILER_FAMILY))

$(TARGET)/profile.hidden.o: $(call objects,$(TARGET),tools/profile/*.c) $(TARGET)/harness.a \
                            $(ROOT)src/worker/exports.txt
	$(hide_symbols)

test-programs: $(TARGET)/profile.hidden.o

# $(call gprof,LETTER): -p is the flat profile and -q the call graph, each of the named functions.
gprof = $(GPROF) --brief $$($(NM) $(PROFILE)/plain.raw.o | sed -n 's/^[0-9a-f]* [tTW] /-$1:/p') \
    $(PROFILE)/replay $(PROFILE)/gmon.out

# The marks at the ends of the code go, or gprof would name the first function after one.
profile: all $(TARGET)/profile.hidden.o
	$(call say,PROFILE,$(MM))
	@rm -rf $(PROFILE)
	$(Q)$(call mmbuild,$(PROFILE)) $(MMBUILD_OPTIONS) \
	    --cc $(call quote,$(PROFILING_CC)) -- $(TARGET)/profile.hidden.o \
	    $(IGNORED_CALLS) -no-pie $(SANITIZERS) $(LDFLAGS) -lm -o $(PROFILE)/replay
	$(Q)$(OBJCOPY) --wildcard --strip-symbol='__st*_code' $(PROFILE)/replay
	$(Q)$(PROFILE)/replay $(if $(TRACE),-f $(call quote,$(TRACE)))
	$(Q)$(call gprof,q) >$(PROFILE)/call-graph.txt
	$(Q)$(call gprof,p)
	@printf '\nThe call graph is in %s\n' $(PROFILE)/call-graph.txt
