#ifndef SWATH_UPSAMPLE_H_
#define SWATH_UPSAMPLE_H_

#include "hls_stream.h"
#include "nnet_common.h"
#include "swath_route.h"

namespace swath {

// Each pixel becomes two by two, at an output pixel a clock. Even rows come from the input, odd ones from a line.
template <typename CONFIG_T, class data_T, class res_T> void upsample(hls::stream<data_T> &data, hls::stream<res_T> &res) {
    data_T line[CONFIG_T::in_width];
    #pragma HLS AGGREGATE variable=line compact=bit
    data_T pixel;

UpsampleRows:
    for (int row = 0; row < 2 * CONFIG_T::in_height; row++) {
    UpsampleColumns:
        for (int column = 0; column < 2 * CONFIG_T::in_width; column++) {
            #pragma HLS PIPELINE II=1
            if (column % 2 == 0) {
                if (row % 2 == 0) {
                    pixel = data.read();
                    line[column / 2] = pixel;
                } else {
                    pixel = line[column / 2];
                }
            }
            res_T codes;
            PRAGMA_DATA_PACK(codes)
            copy_channels<0, 0, data_T::size>(pixel, codes);
            res.write(codes);
        }
    }
}

} // namespace swath

#endif
