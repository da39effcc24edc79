//! Arrays that were read back from a device.

macro_rules! host_arrays {
    ($(#[$doc:meta])* $name:ident $(<$value:ident>)? { $($(#[$field_doc:meta])* $field:ident: $item:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name $(<$value>)? {
            $(pub(crate) $field: Vec<$item>,)*
        }

        impl $(<$value>)? $name $(<$value>)? {
            $($(#[$field_doc])*
            pub fn $field(&self) -> &[$item] {
                &self.$field
            })*

            #[doc = concat!("The arrays, without a copy: `", stringify!(($($field),*)), "`.")]
            pub fn into_parts(self) -> ($(Vec<$item>),*) {
                ($(self.$field),*)
            }
        }
    };
}

host_arrays! {
    /// The arrays of a [`Pattern`](super::pattern::Pattern).
    HostPattern {
        /// Row `r` has the entries `offsets[r]..offsets[r + 1]`.
        offsets: usize,
        /// The column of each entry.
        indices: u32,
    }
}

host_arrays! {
    /// The arrays of a [`Csr`](super::compressed::Csr) or a [`Csc`](super::compressed::Csc).
    HostCompressed<T> {
        /// Row `r` (in CSC, column `r`) has the entries `offsets[r]..offsets[r + 1]`.
        offsets: usize,
        /// The column (in CSC, the row) of each entry.
        indices: u32,
        /// The value of each entry.
        values: T,
    }
}

host_arrays! {
    /// The arrays of a [`Coo`](super::coo::Coo).
    HostCoo<T> {
        /// The row of each entry.
        rows: u32,
        /// The column of each entry.
        cols: u32,
        /// The value of each entry.
        values: T,
    }
}

host_arrays! {
    /// The arrays of a [`SparseVector`](super::vector::SparseVector).
    HostSparseVector<T> {
        /// The index of each entry, rising.
        indices: u32,
        /// The value of each entry.
        values: T,
    }
}
