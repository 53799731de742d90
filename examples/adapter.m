% Lets `selfsim conformance` check MATLAB or Octave code that gives C_ij.
%
%   selfsim conformance -- octave --quiet examples/adapter.m
%   selfsim conformance -- matlab -nodesktop -nosplash -r "run('examples/adapter.m')"
%
% It calls similarity_feature.m, in the same folder. Put your own function in its place. To check
% more steps or options, add them to the answer to hello, and add a case for each step.

addpath(fileparts(mfilename('fullpath')));
matrix = @(m) reshape(double(m.data), m.shape(2), m.shape(1))';  % it comes row by row

while true
    try
        line = input('', 's');
    catch  % the input has ended
        break
    end
    if isempty(line)
        break
    end
    request = jsondecode(line);
    try
        switch request.op
            case 'hello'
                answer = '"name":"adapter.m","operations":["feature"],"pixel_types":["uint8","uint16"]';
            case 'feature'
                image = matrix(request.image);
                start = tic;
                value = similarity_feature(image, request.i, request.j);
                answer = sprintf('"value":%.17g,"seconds":%g', value, toc(start));
        end
    catch problem
        answer = ['"failure":' jsonencode(problem.message)];
    end
    fprintf('{"id":%d,%s}\n', request.id, answer);
    if exist('OCTAVE_VERSION', 'builtin')
        fflush(stdout);  % or the runner waits for ever
    end
end
exit
