# A worker's profile. R attaches its default packages only after the profile, so this does it first.
base::.First.sys()
assay:::serve()
