function C = similarity_feature(image, i, j)
% C_ij of a square image of whole numbers, by trying every domain for every range (PFA, AErr = 0).

n = size(image, 1);
side = n / 2^i;
factor = 2^(i - j);
places = n - n / 2^j + 1;

% A column for each shrunk domain, less its mean.
means = conv2(ones(factor, 1), ones(1, factor), double(image), 'valid') / factor^2;
[top, left] = ndgrid(0:places - 1);
[down, across] = ndgrid(factor * (0:side - 1));
domains = means(1 + (down(:) + top(:)') + size(means, 1) * (across(:) + left(:)'));
domains = domains - mean(domains, 1);
squares = sum(domains .^ 2, 1);
squares(squares == 0) = Inf;  % a flat domain gets a = 0

C = 0;
for row = 0:side:n - 1
    for column = 0:side:n - 1
        range = reshape(double(image(row + (1:side), column + (1:side))), [], 1);
        range = range - mean(range);
        a = (range' * domains) ./ squares;
        errors = mean(abs(range - a .* domains), 1);
        if i == j  % a domain must not overlap its range
            errors(abs(top(:) - row) < side & abs(left(:) - column) < side) = Inf;
        end
        C = C + min(errors) / 4^i;
    end
end
end
