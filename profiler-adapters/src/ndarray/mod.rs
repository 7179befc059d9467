//! ndarray's arrays, once for each version whose feature is on.

#![allow(clippy::duplicate_mod, reason = "one source serves every version")]

macro_rules! versions {
    ($($feature:literal => $module:ident($ndarray:ident, $borrowed:ident $(, $more:ident)?),)*) => {$(
        #[cfg(feature = $feature)]
        #[path = "."]
        mod $module {
            use ::$ndarray as ndarray;

            #[macro_use]
            mod arrays;
            $(mod $more;)?
            #[cfg(test)]
            mod tests;

            /// What a function borrows a matrix as.
            #[cfg(test)]
            type Borrowed<A> = ndarray::$borrowed<A>;
        }
    )*};
}

versions! {
    "ndarray-016" => v0_16(ndarray_016, Array2),
    "ndarray" => v0_17(ndarray, ArrayRef2, references),
}
