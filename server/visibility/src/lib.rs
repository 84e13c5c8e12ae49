//! Internal to oriel-server: frustum, portal and occluder culling.
