/* Hot paths as rows of text that fit in 80 columns. */
#pragma once

#include "profile/hot_paths.h"
#include "view/style.h"

/* Ends with a row for the samples that are left over. */
void sw_hot_rows_write(const struct sw_hot_paths *hot, struct sw_style style,
                       struct sw_output *output);
