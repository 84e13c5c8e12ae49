//! A headless rendering server.
