/* From the page's first program. */
extern double values[], sum;
extern filch_reducer adder;
