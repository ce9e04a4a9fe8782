#ifndef SWATH_MAX_POOL_H_
#define SWATH_MAX_POOL_H_

#include "hls_stream.h"
#include "nnet_common.h"
#include "swath_route.h"

namespace swath {

template <class data_T, class res_T> void keep_larger(const data_T &codes, res_T &largest) {
    #pragma HLS INLINE
    for (unsigned channel = 0; channel < data_T::size; channel++) {
        #pragma HLS UNROLL
        if (codes[channel] > largest[channel])
            largest[channel] = codes[channel];
    }
}

// The largest code in each kernel x kernel window of a padded frame, with stride 1, at a pixel a clock.
// It takes the maximum down each column and then along the row: 2 * (kernel - 1) comparators a channel.
template <typename CONFIG_T, class data_T, class res_T> void max_pool(hls::stream<data_T> &data, hls::stream<res_T> &res) {
    const int kept = CONFIG_T::kernel - 1;
    data_T lines[kept][CONFIG_T::in_width]; // the rows above, oldest first
    #pragma HLS ARRAY_PARTITION variable=lines complete dim=1
    #pragma HLS AGGREGATE variable=lines compact=bit
    data_T columns[kept]; // the maxima of the columns to the left, oldest first
    #pragma HLS ARRAY_PARTITION variable=columns complete

PoolRows:
    for (int row = 0; row < CONFIG_T::in_height; row++) {
    PoolColumns:
        for (int column = 0; column < CONFIG_T::in_width; column++) {
            #pragma HLS PIPELINE II=1
            data_T below = data.read();
            data_T in_column = below;
            for (int line = kept - 1; line >= 0; line--) {
                #pragma HLS UNROLL
                const data_T above = lines[line][column];
                lines[line][column] = below;
                below = above;
                keep_larger(above, in_column);
            }

            res_T in_window;
            PRAGMA_DATA_PACK(in_window)
            copy_channels<0, 0, data_T::size>(in_column, in_window);
            for (int left = 0; left < kept; left++) {
                #pragma HLS UNROLL
                keep_larger(columns[left], in_window);
                columns[left] = left + 1 < kept ? columns[left + 1] : in_column;
            }

            // Until here the window holds what was there before, so the buffers need no clearing.
            if (row >= kept && column >= kept)
                res.write(in_window);
        }
    }
}

} // namespace swath

#endif
