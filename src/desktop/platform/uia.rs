//! Reading a tree through UI Automation's calls.
