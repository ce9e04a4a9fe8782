#ifndef SWATH_ACTIVATION_H_
#define SWATH_ACTIVATION_H_

#include "hls_stream.h"
#include "nnet_common.h"
#include "swath_requantize.h"

namespace swath {

// code = values[channel][the number of thresholds[channel] that are <= sum].
template <typename CONFIG_T, class data_T, class res_T>
void threshold(hls::stream<data_T> &data, hls::stream<res_T> &res,
               typename CONFIG_T::thresholds_t thresholds[CONFIG_T::channels * CONFIG_T::steps],
               typename CONFIG_T::values_t values[CONFIG_T::channels * (CONFIG_T::steps + 1)]) {
    #pragma HLS ARRAY_PARTITION variable=thresholds complete
    #pragma HLS ARRAY_PARTITION variable=values complete

ThresholdPixels:
    for (int pixel = 0; pixel < CONFIG_T::pixels; pixel++) {
        #pragma HLS PIPELINE II=CONFIG_T::interval
        data_T sums = data.read();
        res_T codes;
        PRAGMA_DATA_PACK(codes)
        for (int channel = 0; channel < CONFIG_T::channels; channel++) {
            #pragma HLS UNROLL
            typename CONFIG_T::values_t code = values[channel * (CONFIG_T::steps + 1)];
            for (int step = 0; step < CONFIG_T::steps; step++) {
                #pragma HLS UNROLL
                if (sums[channel] >= thresholds[channel * CONFIG_T::steps + step])
                    code = values[channel * (CONFIG_T::steps + 1) + step + 1];
            }
            codes[channel] = code;
        }
        res.write(codes);
    }
}

// code = table[requantize(sum * multipliers[channel] + biases[channel], shift)].
template <typename CONFIG_T, class data_T, class res_T>
void scaled_table(hls::stream<data_T> &data, hls::stream<res_T> &res,
                  typename CONFIG_T::multipliers_t multipliers[CONFIG_T::channels],
                  typename CONFIG_T::biases_t biases[CONFIG_T::channels],
                  typename CONFIG_T::table_t table[1 << CONFIG_T::index_bits]) {
    #pragma HLS ARRAY_PARTITION variable=multipliers complete
    #pragma HLS ARRAY_PARTITION variable=biases complete

TablePixels:
    for (int pixel = 0; pixel < CONFIG_T::pixels; pixel++) {
        #pragma HLS PIPELINE II=CONFIG_T::interval
        data_T sums = data.read();
        res_T codes;
        PRAGMA_DATA_PACK(codes)
        for (int channel = 0; channel < CONFIG_T::channels; channel++) {
            #pragma HLS UNROLL
            ap_int<CONFIG_T::biases_t::width + 1> scaled = sums[channel] * multipliers[channel] + biases[channel];
            codes[channel] = table[requantize<CONFIG_T::index_bits, CONFIG_T::shift>(scaled)];
        }
        res.write(codes);
    }
}

} // namespace swath

#endif
