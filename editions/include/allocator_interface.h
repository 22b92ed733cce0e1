/* What one of MIT's files gets that has no allocator_interface.h beside it. */
#include <assert.h>
#include <stdlib.h>

#include "../../mm.h"
