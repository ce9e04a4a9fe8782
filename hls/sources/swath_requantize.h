#ifndef SWATH_REQUANTIZE_H_
#define SWATH_REQUANTIZE_H_

#include "ap_fixed.h"
#include "ap_int.h"

namespace swath {

// value / 2**SHIFT, rounded half to even, then clamped to 0 .. 2**BITS - 1.
template <int BITS, int SHIFT, int WIDTH> ap_uint<BITS> requantize(ap_int<WIDTH> value) {
    #pragma HLS INLINE
    ap_fixed<WIDTH, WIDTH - SHIFT> scaled;
    scaled.range() = value.range();
    ap_ufixed<BITS, BITS, AP_RND_CONV, AP_SAT> rounded = scaled;
    return rounded.range();
}

} // namespace swath

#endif
