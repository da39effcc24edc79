// What bindgen reads to write sys/src/generated/. Run sys/regenerate after a change.
#include <cublas_v2.h>
#include <cusparse.h>
#include <nvrtc.h>
