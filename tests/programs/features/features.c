#include "tests/programs/features/features.h"

#include "tests/support/check.h"

#define LIST_FEATURE(name) &name##_feature,
const struct feature *const features[] = {FEATURES(LIST_FEATURE)};
const unsigned feature_count = LENGTH(features);

_Static_assert(LENGTH(features) <= MAX_FEATURES, "raise MAX_FEATURES");
