_target_: ??? # your encoder's class; any other model.<key> is passed to it
hidden: null # a null is not passed on
