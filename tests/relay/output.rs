//! Output that nobody reads holds nothing up.
