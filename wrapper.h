// What the feature `bindgen` reads. After a change, run sys/regenerate to rewrite sys/src/generated/.
#include <cublas_v2.h>
#include <cusparse.h>
#include <nvrtc.h>
