/* No C++ symbol of the shim may take the place of one of the guest's. */
{ local: _Z*; };
