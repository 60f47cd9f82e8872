% Two players take any number of stones from one heap, and whoever takes the last stone loses.

parameter(heaps, 4).   % They hold 1, 3, 5, ... stones.
parameter(misere, 1).  % With 0, whoever takes the last stone wins.

invalid(heaps, 'must be from 1 to 30') :- parameter(heaps, N), \+ between(1, 30, N).
invalid(misere, 'must be 0 or 1') :- parameter(misere, N), \+ between(0, 1, N).

role(first).
role(second).

other(first, second).
other(second, first).

init(heap(H, N)) :- parameter(heaps, Last), between(1, Last, H), N is 2 * H - 1.
init(control(first)).

legal(R, take(H, K)) :- true(control(R)), true(heap(H, N)), between(1, N, K).
legal(R, noop) :- role(R), \+ true(control(R)).

next(heap(H, Left)) :- does(_, take(H, K)), true(heap(H, N)), Left is N - K, Left >= 0.
next(heap(H, N)) :- true(heap(H, N)), \+ does(_, take(H, _)).
next(control(S)) :- true(control(R)), other(R, S).

terminal :- forall(true(heap(_, N)), N = 0).

wins(R) :- true(control(R)), \+ parameter(misere, 0).
wins(R) :- true(control(S)), other(R, S), parameter(misere, 0).

goal(R, 100) :- wins(R).
goal(R, 0) :- role(R), \+ wins(R).
