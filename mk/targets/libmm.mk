# make libmm.so: the allocator in $(MM) as a library for LD_PRELOAD.

# A library loads only into programs of its own word size, so here the edition's or the course's
# choice gives way to the machine's, unless BITS is on the command line.
LIBMM_BITS := $(if $(filter command,$(origin BITS)),$(BITS),$(NATIVE_BITS))
LIBMM_CC := $(CC) $(if $(filter-out $(NATIVE_BITS),$(LIBMM_BITS)),-m$(LIBMM_BITS)) \
            -fPIC -fvisibility=hidden -O2 -g $(EDITION_FLAGS) $(CFLAGS)
LIBMM_SOURCES := $(ROOT)memlib.c $(wildcard $(ROOT)src/preload/*.c)
LIBMM_INTERFACE := mm_init mm_malloc mm_realloc mm_free
LIBMM_FIT := $(if $(FIT),-DMM_FIT=MM_FIT_$(shell echo $(FIT) | tr a-z A-Z))

# The allocator's other globals are made local: they may have any name, even one of libc's.
# Section groups go too, or the linker would discard the now local copies of x86's PIC helpers.
build/libmm/mm.o: FORCE
	@mkdir -p $(@D)
	$(call say,CC,$(MM))
	$(Q)$(LIBMM_CC) -fno-strict-aliasing -DDRIVER $(LIBMM_FIT) -I$(ROOT). -c -o $@ $(call quote,$(MM))
	$(Q)$(OBJCOPY) --remove-section=.group $(addprefix --keep-global-symbol=,$(LIBMM_INTERFACE)) $@

# Never sanitized, since ASan would claim malloc for itself. With -z now, no call from inside
# malloc waits on the loader; -z initfirst is for the fork handlers in backend.c.
libmm.so: build/libmm/mm.o $(LIBMM_SOURCES)
	$(call say,LINK,$@)
	$(Q)$(LIBMM_CC) $(LANGUAGE) $(WARNINGS) -pthread -shared $(LDFLAGS) \
	    -Wl,-z,defs,-z,now,-z,initfirst -o $@ $^ -Wl,--as-needed -lm
	@[ $(LIBMM_BITS) = $(BITS) ] || echo 'libmm.so is for $(LIBMM_BITS)-bit programs.' \
	    'If the allocator assumes $(BITS)-bit pointers, add BITS=$(BITS).'
