# make libmm.so: the allocator in $(MM) as a library for LD_PRELOAD.

# A library loads only into programs of its own word size, so here the edition's or the course's
# choice gives way to the machine's, unless BITS is on the command line.
LIBMM_BITS := $(if $(filter command,$(origin BITS)),$(BITS),$(NATIVE_BITS))
LIBMM_CC := $(strip $(CC) $(if $(filter-out $(NATIVE_BITS),$(LIBMM_BITS)),-m$(LIBMM_BITS)))
LIBMM_SOURCES := $(ROOT)memlib.c $(wildcard $(ROOT)tools/libmm/*.c)
LIBMM_INTERFACE := mm_init mm_malloc mm_realloc mm_free

MMPIC := $(HOST)/mmpic
$(MMPIC): $(call objects,$(HOST),tools/libmm/tool/*.c src/util/*.c editions/edition.c \
                                 src/compile/compile.c src/compile/instrument.c \
                                 src/compile/object.c src/compile/inputs.c)
	$(Q)$(HOST_LINK)

test-programs: $(MMPIC)

# The old library goes first, so that a failed build cannot be mistaken for a good one. The
# allocator's other globals are made local: they may have any name, even one of libc's.
build/libmm/mm.o: $(MMPIC) FORCE
	$(call say,CC,$(MM))
	@rm -f libmm.so
	$(Q)$(MMPIC) $(call quote,$(MM)) $(@D) $(call quote,$(HOME_FOLDER)) $(call quote,$(LIBMM_CC)) \
	    $(EDITION) $(ALIGNMENT) '$(FIT)' '$(filter-out 0,$(DEBUG))'
	$(Q)$(OBJCOPY) --wildcard $(addprefix --keep-global-symbol=,$(LIBMM_INTERFACE) '__x86.*') $@

# Never sanitized, since ASan would claim malloc for itself. With -z now, no call from inside
# malloc waits on the loader; -z initfirst is for the fork handlers in backend.c.
libmm.so: build/libmm/mm.o $(LIBMM_SOURCES)
	$(call say,LINK,$@)
	$(Q)$(LIBMM_CC) $(LANGUAGE) $(WARNINGS) $(EDITION_FLAGS) -O2 -g $(CFLAGS) -pthread -fPIC \
	    -fvisibility=hidden -shared -Wl,-z,defs,-z,now,-z,initfirst $(LDFLAGS) -o $@ $^ \
	    -Wl,--as-needed -lm
	@[ $(LIBMM_BITS) = $(BITS) ] || echo 'libmm.so is for $(LIBMM_BITS)-bit programs.' \
	    'If the allocator assumes $(BITS)-bit pointers, add BITS=$(BITS).'
