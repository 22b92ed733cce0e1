##make libmm.so       build the allocator as a library for LD_PRELOAD

# A library loads only into programs of its own word size, so here the edition's or the course's
# choice gives way to the machine's, unless BITS is on the command line.
LIBMM_BITS := $(if $(filter command,$(origin BITS)),$(BITS),$(NATIVE_BITS))
LIBMM_CC := $(strip $(CC) $(if $(filter-out $(NATIVE_BITS),$(LIBMM_BITS)),-m$(LIBMM_BITS)))
LIBMM_SOURCES := $(ROOT)memlib.c $(wildcard $(ROOT)tools/libmm/*.c)

# Never sanitized, since ASan would claim malloc for itself. With -z now, which mmbuild adds, no
# call from inside malloc waits on the loader; -z initfirst is for the fork handlers in backend.c.
libmm.so: $(MMBUILD) FORCE
	$(if $(ANNOUNCEMENT),@printf '%s\n' $(call quote,$(ANNOUNCEMENT)))
	$(Q)$(call mmbuild,build/libmm) $(MMBUILD_OPTIONS) --cc $(call quote,$(LIBMM_CC)) --library \
	    -- $(USER_FLAGS) -- $(LIBMM_SOURCES) $(LANGUAGE) $(WARNINGS) $(EDITION_FLAGS) -O2 -g \
	    -pthread -fPIC -fvisibility=hidden -shared -Wl,-z,defs,-z,initfirst $(LDFLAGS) \
	    -Wl,--as-needed -lm -o $@
	@[ $(LIBMM_BITS) = $(BITS) ] || echo 'libmm.so is for $(LIBMM_BITS)-bit programs.' \
	    'If the allocator assumes $(BITS)-bit pointers, add BITS=$(BITS).'
