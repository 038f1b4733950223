//! The driver on trees shaped as Windows gives them.
