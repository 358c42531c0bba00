/* No C++ symbol of this library may take the place of one of the guest's, but for random_device's. */
{ global: _ZNSt13random_device9_M_getvalEv; local: _Z*; };
