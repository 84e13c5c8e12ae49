//! A typed async client for the Oriel rendering server.
