//! Colour and texture descriptors.
